# The refusals of `assert-plan --expect resize`, for the types in the recorded plans, as a conftest policy.
package main

types := {
	"cax11": {"architecture": "arm", "disk": 40},
	"cax21": {"architecture": "arm", "disk": 80},
	"cx33": {"architecture": "x86", "disk": 80},
}

known_keys := {
	"format_version", "terraform_version", "variables", "planned_values", "resource_changes", "resource_drift",
	"relevant_attributes", "output_changes", "prior_state", "configuration", "checks", "timestamp", "errored",
	"applyable", "complete",
}

pending contains entry if {
	some entry in input.resource_changes
	not entry.change.actions in {["no-op"], ["read"]}
}

resizes contains entry if {
	some entry in pending
	entry.mode == "managed"
	entry.type == "hcloud_server"
	entry.change.actions == ["update"]
	entry.change.before.server_type != entry.change.after.server_type
}

listed contains entry.address if some entry in input.resource_changes

deny contains "planning failed" if input.errored

deny contains "the plan is incomplete" if input.complete == false

deny contains $"{resource.address} is left out" if {
	some resource in input.prior_state.values.root_module.resources
	resource.mode == "managed"
	not resource.address in listed
}

deny contains $"{key} may describe more work" if {
	some key, value in input
	not key in known_keys
	not value in {null, false, [], {}}
}

deny contains "a check failed" if input.checks[_].status in {"fail", "error"}

deny contains $"{count(resizes)} servers would be resized" if count(resizes) != 1

deny contains $"{entry.address} would change" if some entry in (pending - resizes)

deny contains $"{entry.address} would be imported" if {
	some entry in input.resource_changes
	entry.change.importing
}

deny contains $"{name} would change too" if {
	some entry in resizes
	some name in (object.keys(entry.change.before) | object.keys(entry.change.after))
	not name in {"server_type", "keep_disk"}
	object.get(entry.change.before, name, null) != object.get(entry.change.after, name, null)
}

deny contains "a value is not known until apply" if {
	some entry in resizes
	walk(entry.change.after_unknown, [_, true])
}

deny contains "the type is not in lower case" if {
	some entry in resizes
	entry.change.after.server_type != lower(entry.change.after.server_type)
}

deny contains "another architecture" if {
	some entry in resizes
	types[entry.change.before.server_type].architecture != types[entry.change.after.server_type].architecture
}

deny contains "the disk does not fit" if {
	some entry in resizes
	entry.change.before.primary_disk_size > types[entry.change.after.server_type].disk
}

deny contains "this undoes a resize made outside Terraform" if {
	some entry in resizes
	some drift in input.resource_drift
	drift.address == entry.address
	drift.change.before.server_type == entry.change.after.server_type
}
