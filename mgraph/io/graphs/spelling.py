"""A reversible spelling for names that a format cannot hold as they are."""

import re
from urllib.parse import unquote

CONTROL = r"[\x00-\x1f\x7f-\x9f\u2028\u2029]"


class Spelling:
    """Percent-encodes, as in a URL, each character that the pattern `barred` matches."""

    def __init__(self, barred: str) -> None:
        self._barred = re.compile(f"{barred}|{CONTROL}|%(?=[0-9A-F]{{2}})")

    def write(self, name: object) -> str:
        return self._barred.sub(lambda one: "%" + one[0].encode().hex("%").upper(), str(name))

    def read(self, text: str) -> str:
        """Text that `write` cannot have produced is another program's name, and stays as it is."""
        name = unquote(text)
        return name if self.write(name) == text else text
