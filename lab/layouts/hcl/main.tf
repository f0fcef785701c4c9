terraform {
  required_providers {
    hcloud = {
      source  = "hetznercloud/hcloud"
      version = "~> 1.68"
    }
  }
}

# The token comes from HCLOUD_TOKEN.
provider "hcloud" {}

variable "control_plane_type" { type = string }
variable "control_plane_count" { type = number }
variable "worker_type" { type = string }
variable "worker_count" { type = number }
variable "ssh_public_key" { type = string }

variable "datastore" {
  description = "etcd, or sqlite for a single control plane"
  type        = string
}

variable "keep_disk" {
  type    = bool
  default = false
}

variable "k3s_token" {
  type      = string
  sensitive = true
}

locals {
  control_plane_ips = [for index in range(var.control_plane_count) : "10.0.1.${10 + index}"]
  worker_ips        = [for index in range(var.worker_count) : "10.0.1.${100 + index}"]
  join              = { server = "https://${local.control_plane_ips[0]}:6443" }
  bootstrap         = var.datastore == "etcd" ? { cluster-init = true } : {}
}

resource "hcloud_ssh_key" "admin" {
  name       = "lab"
  public_key = var.ssh_public_key
}

resource "hcloud_network" "cluster" {
  name     = "lab"
  ip_range = "10.0.0.0/16"
}

resource "hcloud_network_subnet" "nodes" {
  network_id   = hcloud_network.cluster.id
  type         = "cloud"
  network_zone = "eu-central"
  ip_range     = "10.0.1.0/24"
}

resource "hcloud_server" "control_plane" {
  count       = var.control_plane_count
  name        = "lab-control-plane-${count.index}"
  server_type = var.control_plane_type
  keep_disk   = var.keep_disk
  image       = "ubuntu-24.04"
  location    = "nbg1"
  ssh_keys    = [hcloud_ssh_key.admin.id]

  user_data = join("\n", ["#cloud-config", yamlencode({
    write_files = [{
      path        = "/etc/rancher/k3s/config.yaml"
      permissions = "0600"
      content = yamlencode(merge(
        { token = var.k3s_token, node-ip = local.control_plane_ips[count.index] },
        [local.bootstrap, local.join][min(count.index, 1)],
      ))
    }]
    runcmd = ["curl -sfL https://get.k3s.io | sh -s - server"]
  })])

  network {
    network_id = hcloud_network_subnet.nodes.network_id
    ip         = local.control_plane_ips[count.index]
  }
}

resource "hcloud_server" "worker" {
  count       = var.worker_count
  name        = "lab-worker-${count.index}"
  server_type = var.worker_type
  keep_disk   = var.keep_disk
  image       = "ubuntu-24.04"
  location    = "nbg1"
  ssh_keys    = [hcloud_ssh_key.admin.id]

  user_data = join("\n", ["#cloud-config", yamlencode({
    write_files = [{
      path        = "/etc/rancher/k3s/config.yaml"
      permissions = "0600"
      content     = yamlencode(merge({ token = var.k3s_token, node-ip = local.worker_ips[count.index] }, local.join))
    }]
    runcmd = ["curl -sfL https://get.k3s.io | sh -s - agent"]
  })])

  network {
    network_id = hcloud_network_subnet.nodes.network_id
    ip         = local.worker_ips[count.index]
  }
}
