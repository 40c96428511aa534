"""Gets a model's weights from a folder or from the Hugging Face Hub, and checks them."""

import contextlib
import hashlib
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import ModelError

NO_MODEL = "none"

_HUB_SECONDS = 10


@dataclass(frozen=True, kw_only=True)
class HubFile:
    repository: str
    revision: str
    file: str
    sha256: str

    @property
    def name(self) -> str:
        return f"{self.repository}@{self.revision[:8]}"

    def read(self, folder: Path) -> bytes:
        return self._checked(folder / self.file)

    def download(self) -> bytes:
        import huggingface_hub as hub

        where = self.repository, self.file
        cached = hub.try_to_load_from_cache(*where, revision=self.revision)
        if isinstance(cached, str):
            with contextlib.suppress(ModelError):
                return self._checked(Path(cached))
        try:
            # Asked first, since a download retries for up to six minutes before it admits that nobody answers.
            # The model is public, and the token of a user who is logged in would only tell the Hub who they are.
            hub.get_hf_file_metadata(hub.hf_hub_url(*where, revision=self.revision), timeout=_HUB_SECONDS, token=False)
            path = hub.hf_hub_download(*where, revision=self.revision, force_download=True, token=False)
        except Exception as error:  # The client raises those of its HTTP library, of its cache and of its own.
            cause = str(error).partition("\n")[0].rstrip(".")
            raise ModelError(f"The model could not be downloaded ({cause}). Try again. Or: {self._advice}") from error
        return self._checked(Path(path))

    def _checked(self, path: Path) -> bytes:
        try:
            data = path.read_bytes()
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}. {self._advice}") from error
        if hashlib.sha256(data).hexdigest() != self.sha256:
            raise ModelError(f"{path} is damaged, or is not {self.name}. Delete it. {self._advice}")
        return data

    @property
    def _advice(self) -> str:
        return (
            f"Download https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.file} into a folder and "
            f"pass --model FOLDER, or make a new, less accurate library without the model: --model {NO_MODEL}."
        )
