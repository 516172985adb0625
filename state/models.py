"""Models trained by `offbeat train`, by version. None is ever overwritten, so that any can be restored."""

from state.store import Store


def save_model(store: Store, version: str, model: bytes, about: bytes) -> None:
    pipeline = store.client.pipeline()
    pipeline.hsetnx(store.key("models"), version, model).hsetnx(store.key("models:about"), version, about).execute()


def load_model(store: Store, version: str) -> bytes:
    if (model := store.client.hget(store.key("models"), version)) is None:
        raise LookupError(f"Redis holds no model {version}; publish it again with `offbeat train`")
    return bytes(model)


def list_models(store: Store) -> list[bytes]:
    """What was saved about each version."""
    return list(store.client.hvals(store.key("models:about")))
