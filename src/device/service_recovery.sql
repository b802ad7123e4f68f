INSERT INTO wisp_private.tool (name, shipped, description, tier, permission, approval, parameters,
	targets, protected_arguments, rate_limit, rate_window)
SELECT name, true, description, tier, permission, 'supervised',
	'{"type": "object", "additionalProperties": false, "required": ["device_id", "service"],
	  "properties": {"device_id": {"type": "string"},
	                 "service": {"type": "string", "minLength": 1, "maxLength": 256}}}',
	'{"device_id": "device"}', protected_arguments::jsonb, rate_limit, rate_window
FROM (VALUES
	('get_service_status', 'Read the state of a service on a device.', 1, 'devices:read',
		'{}', NULL, NULL),
	('restart_service', 'Restart a service on a device.', 3, 'devices:execute',
		'{"service": "service"}', 10, 5 * 60 * 1000000)
) tools (name, description, tier, permission, protected_arguments, rate_limit, rate_window);

-- The execute step asks for approval itself, so that no change to the tool can skip the person.
INSERT INTO wisp_private.recipe_version (version, shipped, definition)
VALUES ('service_recovery/1', true, $json${
	"description": "Restart a service that has stopped, with approval, and verify that it is back.",
	"deadline": "24 h",
	"inputs": {
		"device_id": {"type": "string"},
		"service": {"type": "string", "minLength": 1, "maxLength": 256},
		"signal_key": {"type": "string", "minLength": 1, "maxLength": 256, "optional": true}
	},
	"steps": [
		{"name": "investigate", "description": "Read the state of the service.",
		 "tool": "get_service_status",
		 "arguments": {"device_id": {"$from": "$.inputs.device_id"},
		               "service": {"$from": "$.inputs.service"}},
		 "expect": "$.steps.investigate.state.type() == \"string\""},

		{"name": "execute", "description": "Restart it, once a person approves.",
		 "when": "!($.steps.investigate.state like_regex \"^\\\\s*running\\\\s*$\" flag \"i\")",
		 "tool": "restart_service", "approval": "supervised",
		 "arguments": {"device_id": {"$from": "$.inputs.device_id"},
		               "service": {"$from": "$.inputs.service"}}},

		{"name": "observe", "description": "Wait for it to come up.",
		 "when": "exists($.steps.execute)",
		 "tool": "get_service_status",
		 "arguments": {"device_id": {"$from": "$.inputs.device_id"},
		               "service": {"$from": "$.inputs.service"}},
		 "expect": "$.steps.observe.state like_regex \"^\\\\s*running\\\\s*$\" flag \"i\"",
		 "within": "2 min",
		 "retry": {"from": "execute", "times": 1}},

		{"name": "verify", "description": "See that its alert has cleared, and read it afresh.",
		 "when": "exists($.steps.execute)",
		 "after": {"cleared": {"$from": "$.inputs.signal_key"}, "timeout": "2 min"},
		 "tool": "get_service_status",
		 "arguments": {"device_id": {"$from": "$.inputs.device_id"},
		               "service": {"$from": "$.inputs.service"}},
		 "expect": "$.steps.verify.state like_regex \"^\\\\s*running\\\\s*$\" flag \"i\"",
		 "retry": {"from": "execute", "times": 1}},

		{"name": "document", "description": "Record what happened.",
		 "report": [
			{"when": "exists($.steps.verify)", "outcome": "verified_resolved",
			 "summary": ["Service ", {"$from": "$.inputs.service"},
			             " was not running. It was restarted with approval, ",
			             "and a fresh read found it running."]},
			{"outcome": "no_action_needed",
			 "summary": ["Service ", {"$from": "$.inputs.service"},
			             " was already running. Nothing was changed."]}]}
	]
}$json$);

INSERT INTO wisp_private.recipe (name, shipped, version)
VALUES ('service_recovery', true, 'service_recovery/1');

