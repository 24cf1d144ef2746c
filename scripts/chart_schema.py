"""Prints values.schema.json: values.schema.yaml, with the GPUFleet's spec and the alerts' names."""

import json
from pathlib import Path

import yaml

CHART = Path(__file__).resolve().parents[1] / "deploy" / "chart"


def as_json_schema(field):
    """A CRD's field, closed to unknown keys, which the API server would drop."""
    if field.get("x-kubernetes-int-or-string"):
        return {"type": ["integer", "string"]}
    schema = {k: v for k, v in field.items() if k != "format" and not k.startswith("x-")}
    for key in {"items", "additionalProperties"} & schema.keys():
        schema[key] = as_json_schema(schema[key])
    if "properties" in schema:
        schema["properties"] = {k: as_json_schema(v) for k, v in schema["properties"].items()}
        schema["additionalProperties"] = False
    return schema


values = yaml.safe_load((CHART / "values.schema.yaml").read_text())
(version,) = yaml.safe_load((CHART / "crds/gpufleets.yaml").read_text())["spec"]["versions"]
spec = as_json_schema(version["schema"]["openAPIV3Schema"]["properties"]["spec"])
values["properties"]["fleet"]["properties"] |= spec["properties"]

groups = yaml.safe_load((CHART / "monitoring/alerts.yaml").read_text())["groups"]
disable = values["properties"]["monitoring"]["properties"]["rules"]["properties"]["disable"]
disable["items"]["enum"] = [rule["alert"] for group in groups for rule in group["rules"]]
print(json.dumps(values, indent=2))
