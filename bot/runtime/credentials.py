"""The App's credentials: reading a private key as people paste it, and the file that the set-up page saves."""

import base64
import json
import os
import re
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from bot.runtime.text import decode

FILE_NAME = "credentials.json"
_FORMAT = 1


class CredentialsError(Exception):
    """A key or a credentials file cannot be used.

    The message reads on from the name of the variable or file, and never holds a secret.
    """


@dataclass(frozen=True)
class AppCredentials:
    app_id: str
    private_key: str = field(repr=False)  # PEM
    webhook_secret: str = field(repr=False)


def read_private_key(pasted: str) -> str:
    """A clean PEM from one that is quoted, escaped, folded onto one line, in base64, or without its armour."""
    try:
        key = serialization.load_der_private_key(_key_bytes(pasted), password=None)
    except TypeError:
        raise CredentialsError("is protected by a passphrase") from None
    except (ValueError, UnsupportedAlgorithm):
        raise CredentialsError("is not a whole private key") from None
    if not isinstance(key, RSAPrivateKey):
        raise CredentialsError("is not an RSA key")
    layout = serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(serialization.Encoding.PEM, layout, serialization.NoEncryption()).decode()


def _key_bytes(pasted: str) -> bytes:
    text = re.sub(r"\\+[nr]|[\\\s\"']", "", pasted)
    if "ENCRYPTED" in text:
        raise CredentialsError("is protected by a passphrase")
    armoured = re.search(r"BEGIN[A-Z]*PRIVATEKEY-+([^-]*)-+END", text)
    data = base64.b64decode((armoured[1] if armoured else text).rstrip("=") + "==")
    inner = decode(data)
    return _key_bytes(inner) if "-BEGIN" in inner else data


def save_credentials(data_dir: Path, credentials: AppCredentials) -> Path:
    """Write the file whole or not at all, readable by its owner alone. Raises `OSError`."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=data_dir, prefix=f".{FILE_NAME}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            json.dump({"format": _FORMAT, **asdict(credentials)}, file, indent=2)
            file.flush()
            os.fsync(descriptor)
        return draft.replace(data_dir / FILE_NAME)
    finally:
        draft.unlink(missing_ok=True)


def load_credentials(data_dir: Path) -> AppCredentials | None:
    try:
        saved = json.loads(decode((data_dir / FILE_NAME).read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise CredentialsError(f"cannot be read ({error.strerror})") from None
    except ValueError:
        raise CredentialsError("is damaged") from None
    match saved:
        case {"format": int(version)} if version > _FORMAT:
            raise CredentialsError("was written by a newer version of Same Here")
        case {"app_id": str(app_id), "private_key": str(key), "webhook_secret": str(secret)} if app_id and secret:
            try:
                return AppCredentials(app_id, read_private_key(key), secret)
            except CredentialsError as error:
                raise CredentialsError(f"holds a key that {error}") from None
    raise CredentialsError("is damaged")
