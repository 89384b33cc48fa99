"""Rebuild mgraph_datasets/nhefs.csv from the `causaldata` package, following its codebook."""

import tomllib
from pathlib import Path

from causaldata import nhefs

FOLDER = Path(__file__).parent / "mgraph_datasets"
STUDY = tomllib.loads((FOLDER / "nhefs.toml").read_text())
NO_YES = {0: "no", 1: "yes"}
FIRST_CODE = {"education": 1, "income": 11}
# The source codes these from most to least.
COUNTING_DOWN = ["alcoholfreq", "exercise", "active"]

# A code that is not listed becomes missing: 2 in hbp and diabetes, 5 in alcoholfreq, 8 in marital.
LABELS = {
    "sex": {0: "male", 1: "female"},
    "race": {0: "white", 1: "black or other"},
    "marital": {2: "married", 3: "widowed", 4: "never married", 5: "divorced", 6: "separated"},
    **dict.fromkeys(["hbp", "diabetes", "qsmk", "death"], NO_YES),
    **{name: dict(enumerate(STUDY["levels"][name], first)) for name, first in FIRST_CODE.items()},
    **{name: dict(enumerate(reversed(STUDY["levels"][name]))) for name in COUNTING_DOWN},
}

table = nhefs.load_pandas().data[[name for tier in STUDY["tiers"] for name in tier]].astype(float)
table = table.assign(**{name: table[name].map(labels) for name, labels in LABELS.items()})
table.round(2).to_csv(FOLDER / "nhefs.csv", index=False, float_format="%g")
