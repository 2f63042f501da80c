"""Finding a fact's field in a schema or in a result."""

from collections.abc import Iterator
from typing import Any

FieldPath = tuple[str, ...]


def names(field: str, path: FieldPath) -> bool:
    """`payments.paid_on` names any path that passes through `payments` and then `paid_on`."""
    steps = iter(path)
    return all(part in steps for part in field.split("."))


def leaves(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, str]]:
    """Each filled value in JSON data, as text."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, path)
    elif value not in (None, ""):
        yield path, str(value)


def schema_paths(schema: Any) -> set[FieldPath]:
    return {path for path, _ in _walk(schema, schema, (), ()) if path}


def open_arguments(schema: Any) -> set[str]:
    """Required arguments that cannot be picked from a list."""
    required = schema.get("required", ()) if isinstance(schema, dict) else ()
    return {
        path[0]
        for path, node in _walk(schema, schema, (), ())
        if path and path[0] in required and _is_free(node)
    }


def _is_free(node: dict[str, Any]) -> bool:
    return node.get("type") in ("string", "integer", "number") and not {"enum", "const"} & node.keys()


def _walk(
    node: Any, root: Any, path: FieldPath, entered: tuple[str, ...]
) -> Iterator[tuple[FieldPath, dict[str, Any]]]:
    if not isinstance(node, dict):
        return
    yield path, node
    if (reference := node.get("$ref")) and reference not in entered:
        definitions = root.get("$defs") or root.get("definitions") or {}
        yield from _walk(definitions.get(reference.rpartition("/")[2]), root, path, (*entered, reference))
    for name, child in node.get("properties", {}).items():
        yield from _walk(child, root, (*path, name), entered)
    choices = [child for key in ("anyOf", "oneOf", "allOf", "prefixItems") for child in node.get(key, ())]
    for child in (node.get("items"), node.get("additionalProperties"), *choices):
        yield from _walk(child, root, path, entered)
