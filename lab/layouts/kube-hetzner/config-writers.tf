locals {
  # One map over all servers, as in the real module. So -target on one writer pulls in every server's pending change.
  hosts = { control_plane = module.control_planes, agent = module.agents }
}

resource "terraform_data" "control_plane_config" {
  for_each = local.control_plane_nodes

  triggers_replace = {
    control_plane_id = local.hosts.control_plane[each.key].id
    config           = sha1(local.hosts.control_plane[each.key].k3s_config)
  }

  provisioner "local-exec" {
    command = "sh ${path.module}/write-config.sh"
    environment = {
      NODE   = "${each.value.pool}/${each.value.index}"
      UNIT   = "k3s"
      CONFIG = local.hosts.control_plane[each.key].k3s_config
      SHA256 = sha256(local.hosts.control_plane[each.key].k3s_config)
    }
  }
}

resource "terraform_data" "agent_config" {
  for_each = local.agent_nodes

  triggers_replace = {
    agent_id = local.hosts.agent[each.key].id
    config   = sha1(local.hosts.agent[each.key].k3s_config)
  }

  provisioner "local-exec" {
    command = "sh ${path.module}/write-config.sh"
    environment = {
      NODE   = "${each.value.pool}/${each.value.index}"
      UNIT   = "k3s-agent"
      CONFIG = local.hosts.agent[each.key].k3s_config
      SHA256 = sha256(local.hosts.agent[each.key].k3s_config)
    }
  }
}
