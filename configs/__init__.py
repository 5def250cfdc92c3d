"""The shipped training configs, as YAML files beside this one."""
