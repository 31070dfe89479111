std = "lua54"
max_line_length = 110

-- Definitions for the language server have no bodies.
files["lua/types"] = {ignore = {"212", "241"}}
-- The conformance scripts are kept as they were published.
files["tests/conformance"] = {max_line_length = false, ignore = {"581"}}
