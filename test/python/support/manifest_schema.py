"""Checks a manifest against its JSON Schema. A keyword that is not handled here is an error."""

import json
import re

from processes import ROOT

SCHEMA = json.loads((ROOT / "docs" / "manifest.schema.json").read_bytes())

_NOTES = {"$schema", "$defs", "title", "description"}
_TYPES = {
    "object": [dict],
    "array": [list],
    "string": [str],
    "boolean": [bool],
    "integer": [int],
    "number": [int, float],
}
_TESTS = {
    "enum": lambda value, listed: repr(value) in map(repr, listed),
    "required": lambda value, names: set(names) <= set(value),
    "minimum": lambda value, least: value >= least,
    "minLength": lambda value, least: len(value) >= least,
    "minItems": lambda value, least: len(value) >= least,
    "maxItems": lambda value, most: len(value) <= most,
    "pattern": lambda value, pattern: re.search(pattern, value),
}


def violations(value, schema=SCHEMA, path=""):
    if schema is False:
        return [f"{path} is not allowed"]
    found = []
    for keyword, rule in schema.items():
        if keyword == "type":
            names = [rule] if isinstance(rule, str) else rule
            if not any(type(value) in _TYPES[name] for name in names):
                return [f"{path} is not of type {rule}"]
        elif keyword == "$ref":
            if problems := violations(value, SCHEMA["$defs"][rule.removeprefix("#/$defs/")], path):
                return problems
        elif keyword == "anyOf":
            found += min((violations(value, choice, path) for choice in rule), key=len)
        elif keyword == "items":
            for index, item in enumerate(value):
                found += violations(item, rule, f"{path}/{index}")
        elif keyword == "properties":
            for name in value.keys() & rule.keys():
                found += violations(value[name], rule[name], f"{path}/{name}")
        elif keyword == "additionalProperties":
            for name in value.keys() - schema.get("properties", {}).keys():
                found += violations(value[name], rule, f"{path}/{name}")
        elif keyword not in _NOTES and not _TESTS[keyword](value, rule):
            found.append(f"{path} breaks {keyword}: {rule}")
    return found
