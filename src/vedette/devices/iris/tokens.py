"""The second factor: a random number in a Micro QR code, of which only a salted hash is kept."""

import hashlib
import hmac
import secrets
from pathlib import Path

import numpy as np
import segno
import zxingcpp

from vedette.case.atomic import replacing

#: All that the largest Micro QR symbol holds at error correction level M: about 100 bits.
_DIGITS = 30


def _digest(salt: str, token: str) -> str:
    return hashlib.sha256(f"{salt}{token}".encode(errors="replace")).hexdigest()


def issue_token(path: Path) -> dict[str, str]:
    """Draw a new token as a PNG file, and return what to keep of it."""
    token, salt = f"{secrets.randbelow(10**_DIGITS):0{_DIGITS}d}", secrets.token_hex(16)
    with replacing(path) as file:
        segno.make_micro(token, error="M", version="M4").save(file, kind="png", scale=12, border=4)
    return {"salt": salt, "hash": _digest(salt, token)}


def read_token(image: np.ndarray) -> str | None:
    """The text of the Micro QR code in a picture."""
    code = zxingcpp.read_barcode(image, formats=zxingcpp.BarcodeFormat.MicroQRCode)  # type: ignore[arg-type]
    return code.text if code else None


def is_token(token: str, kept: dict[str, str]) -> bool:
    return hmac.compare_digest(_digest(kept["salt"], token), kept["hash"])
