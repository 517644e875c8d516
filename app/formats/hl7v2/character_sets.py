"""Decodes a message in the character set that MSH-18 declares."""

import re
from contextlib import suppress

from models.record.text import decode

_HEADER = re.compile(rb"MSH([^\w\s])[^\r\n]{0,2000}")
# Table 0211. Senders of 8859/1 use Windows' additions to it.
_SINGLE_BYTE = {f"8859/{part}": f"iso8859_{part}" for part in (*range(2, 10), 15)} | {
    "8859/1": "cp1252"
}
_MULTIBYTE = {
    "UNICODE UTF-8": "utf_8",
    "GB 18030-2000": "gb18030",
    "KS X 1001": "euc_kr",
    "BIG-5": "big5",
    "ISO IR14": "shift_jis",
    "ISO IR87": "iso2022_jp_ext",
    "ISO IR159": "iso2022_jp_ext",
}
CODECS = _SINGLE_BYTE | _MULTIBYTE


def decode_message(body: bytes) -> str:
    """The message's text. The set is guessed if none is declared or the bytes do not fit it."""
    header = _HEADER.search(body, 0, 4000)
    if header is None:
        return decode(body)
    if body.isascii() and b"\x1b" not in body:
        return body.decode()
    field = b"".join(header[0].split(header[1])[17:18])
    # A repetition names the set to which escape sequences switch.
    declared = field.decode("ascii", "replace").upper().rpartition("~")[2].strip()
    codecs = [_MULTIBYTE[declared]] if declared in _MULTIBYTE else []
    if declared in _SINGLE_BYTE:
        # Such text is hardly ever valid UTF-8, unless an interface engine has converted it.
        codecs = ["utf_8", _SINGLE_BYTE[declared]]
    for codec in codecs:
        with suppress(UnicodeDecodeError):
            return body.decode(codec).removeprefix("\ufeff")
    return decode(body)
