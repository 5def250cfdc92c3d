"""The card table in the browser. It needs the extra `table`."""
