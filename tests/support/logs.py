"""Lines as the plugin logs them."""

import json
from typing import Any


def log_line(stage: str, job: int | None, verdict: str = "pass", **fields: Any) -> str:
    line = {
        "schema": 1,
        "stage": stage,
        "job": job and str(job),
        "uid": 1000,
        "node": "gpu001",
        "array": None,
        "step": "0",
        "submission": None,
        "test_only": False,
        "by_default": False,
        "partition": "gpu",
        "profile": "cu121",
        "modules": ["gcc/12.2.0", "cuda/12.1.1"],
        "mode": "warn",
        "verdict": verdict,
        "errors": [],
        "warnings": [],
        "notes": [],
        "not_checked": [],
        "time": 1798600000,
        "milliseconds": 40,
        "would_refuse": bool(fields.get("errors")),
        **fields
    }
    return json.dumps(line, sort_keys=True, separators=(",", ":")) + "\n"
