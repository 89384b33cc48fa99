"""The command line. Each command imports the library as it runs, so that --help is quick."""

import sys

import typer

from mgraph._runtime.errors import OUT_OF_MEMORY, MGraphError
from mgraph.cli import audit, discover, effect, evaluate, impute, plot, starting

app = typer.Typer(
    help="Causal discovery on tables with missing values.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    audit.audit,
    discover.discover,
    discover.sweep,
    discover.self_masking,
    discover.adjust,
    discover.why,
    plot.plot,
    effect.effect,
    impute.impute,
    impute.plugins,
    evaluate.simulate,
    evaluate.benchmark,
):
    app.command()(starting.after_imports(command))


def main() -> None:
    starting.begin()
    # A name that the terminal cannot show should not cost the user a finished run.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        # On Windows, an argument such as the missing code * would be expanded to file names.
        app(prog_name="mgraph", windows_expand_args=False)
    except (MGraphError, OSError) as error:
        sys.exit(f"mgraph: {' '.join(str(error).splitlines())}")
    except MemoryError:
        sys.exit(f"mgraph: {OUT_OF_MEMORY}")
