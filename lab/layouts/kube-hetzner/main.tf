# A stand-in for the kube-hetzner module: its addresses and its behaviour around a resize, and none of its code.

terraform {
  required_providers {
    hcloud = { source = "hetznercloud/hcloud" }
  }
}

locals {
  labels = { provisioner = "terraform", engine = "k3s", cluster = var.cluster_name }
}

resource "hcloud_ssh_key" "k3s" {
  count      = 1
  name       = var.cluster_name
  public_key = var.ssh_public_key
}

resource "hcloud_network" "k3s" {
  count    = 1
  name     = var.cluster_name
  ip_range = "10.0.0.0/8"
}

resource "hcloud_network_subnet" "control_plane" {
  count        = length(var.control_plane_nodepools)
  network_id   = hcloud_network.k3s[0].id
  type         = "cloud"
  network_zone = "eu-central"
  ip_range     = "10.${255 - count.index}.0.0/16"
}

resource "hcloud_network_subnet" "agent" {
  count        = length(var.agent_nodepools)
  network_id   = hcloud_network.k3s[0].id
  type         = "cloud"
  network_zone = "eu-central"
  ip_range     = "10.${count.index}.0.0/16"
}

resource "hcloud_server" "nat_router" {
  count       = 1
  name        = "${var.cluster_name}-nat-router"
  server_type = var.nat_router.server_type
  location    = var.nat_router.location
  image       = "debian-12"
  ssh_keys    = [hcloud_ssh_key.k3s[0].id]
  labels      = merge(local.labels, { role = "nat_router" })

  network {
    network_id = hcloud_network_subnet.control_plane[0].network_id
    ip         = "10.255.0.2"
  }
}

module "control_planes" {
  source   = "./host"
  for_each = local.control_plane_nodes

  node        = each.value
  k3s_command = "server"
  k3s_config  = local.control_plane_configs[each.key]
  keep_disk   = var.keep_disk_cp
  labels      = merge(local.labels, { role = "control_plane_node" })
  network_id  = hcloud_network_subnet.control_plane[each.value.position].network_id
  ssh_key_id  = hcloud_ssh_key.k3s[0].id
}

module "agents" {
  source   = "./host"
  for_each = local.agent_nodes

  node        = each.value
  k3s_command = "agent"
  k3s_config  = local.agent_configs[each.key]
  keep_disk   = var.keep_disk_agents
  labels      = merge(local.labels, { role = "agent_node" })
  network_id  = hcloud_network_subnet.agent[each.value.position].network_id
  ssh_key_id  = hcloud_ssh_key.k3s[0].id
}
