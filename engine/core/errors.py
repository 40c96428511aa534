"""The errors that placeprint raises on purpose. Each message names the cause and, where there is one, the cure."""


class PlaceprintError(Exception):
    """Base of every error below."""


class PhotoError(PlaceprintError):
    """One photo, sidecar or manifest cannot be used. The rest of a batch goes on."""


class LimitError(PhotoError):
    """An input is beyond a stated limit."""


class DatabaseError(PlaceprintError):
    """The database cannot be reached, or cannot do what was asked."""


class ModelError(PlaceprintError):
    """The embedding model cannot be had, or is not the one that the library was made with."""


class ServiceError(PlaceprintError):
    """A service cannot be reached or started, or refuses every request."""
