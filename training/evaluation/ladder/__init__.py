"""A round robin among agents on shared deals."""
