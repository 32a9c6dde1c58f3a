"""The reports of `iron inspect`, as JSON values."""
