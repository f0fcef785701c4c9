locals {
  pools = { control_plane = var.control_plane_nodepools, agent = var.agent_nodepools }

  # By role, then by "<pool's position>-<index>-<pool's name>".
  nodes = {
    for role, pools in local.pools : role => merge([
      for position, pool in pools : {
        for index in(pool.nodes == null ? [for number in range(pool.count) : tostring(number)] : keys(pool.nodes)) :
        "${position}-${index}-${pool.name}" => {
          position     = position
          pool         = pool.name
          index        = index
          base_name    = "${var.cluster_name}-${pool.name}${try(pool.nodes[index].append_index_to_node_name, false) ? "-${index}" : ""}"
          private_ip   = "10.${role == "agent" ? position : 255 - position}.0.${101 + index}"
          server_type  = coalesce(try(pool.nodes[index].server_type, null), pool.server_type)
          location     = coalesce(try(pool.nodes[index].location, null), pool.location)
          labels       = coalesce(try(pool.nodes[index].labels, null), pool.labels)
          taints       = coalesce(try(pool.nodes[index].taints, null), pool.taints)
          kubelet_args = try(pool.nodes[index].kubelet_args, pool.kubelet_args)
        }
      }
    ]...)
  }
  control_plane_nodes = local.nodes.control_plane
  agent_nodes         = local.nodes.agent
  first_control_plane = keys(local.control_plane_nodes)[0]

  # As in 3.x, what a control plane reserves follows its memory: under 8 GB, under 16 GB, or more.
  reserved_memory = {
    for key, node in local.control_plane_nodes : key => (
      contains(["cax11", "cx22", "cx23", "cpx11", "cpx12", "cpx21", "cpx22"], node.server_type) ? "512Mi" :
      contains(["cax21", "cx32", "cx33", "cpx31", "cpx32", "ccx13"], node.server_type) ? "1024Mi" : "1500Mi"
    )
  }

  # The kubelet's arguments are in the order of 2.17.2 to 2.21, where the global list beats the pool's.
  built_in_kubelet_args = ["cloud-provider=external", "volume-plugin-dir=/var/lib/kubelet/volumeplugins"]
  shared_config         = { token = var.k3s_token, flannel-iface = "eth1" }
  join                  = { server = "https://${local.control_plane_nodes[local.first_control_plane].private_ip}:6443" }

  control_plane_configs = {
    for key, node in local.control_plane_nodes : key => merge(
      local.shared_config,
      [{ cluster-init = true }, local.join][key == local.first_control_plane ? 0 : 1],
      {
        disable-cloud-controller = true
        node-label               = concat(["k3s_upgrade=true"], node.labels)
        node-taint               = concat(length(local.agent_nodes) > 0 ? ["node-role.kubernetes.io/control-plane:NoSchedule"] : [], node.taints)
        kubelet-arg = concat(
          local.built_in_kubelet_args,
          coalesce(node.kubelet_args, tolist([
            "kube-reserved=cpu=250m,memory=${local.reserved_memory[key]},ephemeral-storage=1Gi",
            "system-reserved=cpu=250m,memory=300Mi",
          ])),
          var.k3s_global_kubelet_args,
          var.k3s_control_plane_kubelet_args,
        )
      },
    )
  }

  agent_configs = {
    for key, node in local.agent_nodes : key => merge(local.shared_config, local.join, {
      node-label  = concat(["k3s_upgrade=true"], node.labels)
      node-taint  = node.taints
      kubelet-arg = concat(local.built_in_kubelet_args, node.kubelet_args, var.k3s_global_kubelet_args, var.k3s_agent_kubelet_args)
    })
  }
}
