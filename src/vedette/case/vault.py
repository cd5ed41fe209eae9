"""A folder of named JSON records, each encrypted with AES-256-GCM under a key that is kept elsewhere."""

import hashlib
import hmac
import json
import secrets
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from filelock import FileLock

from vedette.case.atomic import replacing, write_text
from vedette.model.errors import VedetteError

VERSION = 1
_NONCE_BYTES, _LEAST_KEY_BYTES = 12, 16


def _secret(key: Path, create: bool) -> bytes:
    if create:
        key.parent.mkdir(parents=True, exist_ok=True)
        if not key.exists():
            with FileLock(f"{key}.lock"):
                if not key.exists():
                    write_text(key, secrets.token_hex(32) + "\n")
    if not key.is_file():
        raise VedetteError(f"{key}: the key file is missing")
    secret = key.read_bytes().strip()
    if len(secret) < _LEAST_KEY_BYTES:
        raise VedetteError(f"{key}: a key needs at least {_LEAST_KEY_BYTES} bytes")
    return secret


class Vault:
    """Records of one ``kind``. File names are keyed hashes, so they show no name and a record cannot be swapped.

    With ``create``, a missing folder is made, and a missing ``key`` file with it. Hold ``lock`` from reading a
    record to writing it.
    """

    def __init__(self, folder: Path, kind: str, key: Path, *, create: bool = False) -> None:
        self.folder = folder
        self.lock = FileLock(folder / ".lock")
        header = folder / "store.json"
        if create and not header.exists():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self.lock:
                if not header.exists():
                    salt = secrets.token_hex(16)
                    self._unlock(_secret(key, create=True), salt)
                    fields = {"kind": kind, "version": VERSION, "salt": salt, "check": self._hash("check")}
                    write_text(header, json.dumps(fields) + "\n")
        try:
            fields = json.loads(header.read_bytes())
            if fields["kind"] != kind or fields["version"] > VERSION:
                raise VedetteError(f"{folder}: is no {kind}, or was written by a later Vedette")
            self._unlock(_secret(key, create=False), fields["salt"])
            if fields["check"] != self._hash("check"):
                raise VedetteError(f"{folder}: wrong key ({key})")
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise VedetteError(f"{folder}: is no {kind}, or its store.json is damaged") from error

    def _unlock(self, secret: bytes, salt: str) -> None:
        keys = hashlib.scrypt(secret, salt=bytes.fromhex(salt), n=2**14, r=8, p=1, dklen=64)
        self._cipher, self._naming = AESGCM(keys[:32]), keys[32:]

    def _hash(self, text: str) -> str:
        return hmac.new(self._naming, text.encode(errors="backslashreplace"), "sha256").hexdigest()[:32]

    def _path(self, name: str) -> Path:
        return self.folder / f"{self._hash(f'record {name}')}.sealed"

    def _open(self, path: Path) -> dict[str, Any]:
        sealed = path.read_bytes()
        try:
            return json.loads(self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], path.name.encode()))
        except (InvalidTag, ValueError) as error:
            raise VedetteError(f"{path}: the record is damaged or was tampered with") from error

    def get(self, name: str) -> dict[str, Any] | None:
        path = self._path(name)
        return self._open(path) if path.exists() else None

    def records(self) -> list[dict[str, Any]]:
        return [self._open(path) for path in self.folder.glob("*.sealed")]

    def put(self, name: str, record: dict[str, Any]) -> None:
        path, nonce = self._path(name), secrets.token_bytes(_NONCE_BYTES)
        with replacing(path) as file:
            file.write(nonce + self._cipher.encrypt(nonce, json.dumps(record).encode(), path.name.encode()))

    def delete(self, name: str) -> bool:
        """Remove a record, damaged or not, and say whether there was one."""
        path = self._path(name)
        existed = path.exists()
        path.unlink(missing_ok=True)
        return existed
