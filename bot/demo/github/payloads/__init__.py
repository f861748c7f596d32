"""The world as GitHub's JSON. Each object has every field that the published schemas require."""

from typing import Any

Json = dict[str, Any]


def identity(kind: str, number: int) -> Json:
    return {"id": number, "node_id": f"{kind}_{number}"}


def links(url: str, names: str) -> Json:
    """The `*_url` fields that the schemas demand. They are well formed, but many lead nowhere."""
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}
