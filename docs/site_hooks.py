"""MkDocs hooks, which let the same pages be read in the repository and on the site."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

import mgraph

ROOT = Path(__file__).parent.parent
#: The pages that live outside docs/, and their names on the site.
OUTSIDE = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "datasets/mgraph_datasets/README.md": "nhefs.md",
}
RELATIVE_LINK = re.compile(r'(\]\(|src=")([\w./-]+\.(?:md|png|svg))')


def on_files(files, config):
    for source, name in OUTSIDE.items():
        files.append(File.generated(config, name, content=(ROOT / source).read_text("utf-8")))
    return files


def on_page_markdown(markdown, page, **_):
    """Point each link at its target's place on the site, and fill in the API reference."""
    name = page.file.src_uri
    source = next((source for source in OUTSIDE if OUTSIDE[source] == name), f"docs/{name}")

    def moved(link):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link[2]))
        return link[1] + OUTSIDE.get(target, posixpath.relpath(target, "docs"))

    if name == "api.md":
        markdown += "".join(f"\n::: mgraph.{public}\n" for public in mgraph.__all__)
    return RELATIVE_LINK.sub(moved, markdown)
