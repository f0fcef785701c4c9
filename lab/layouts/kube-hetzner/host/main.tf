terraform {
  required_providers {
    hcloud = { source = "hetznercloud/hcloud" }
  }
}

variable "node" { type = any }
variable "k3s_command" { type = string }
variable "k3s_config" { type = any }
variable "keep_disk" { type = bool }
variable "labels" { type = map(string) }
variable "network_id" { type = number }
variable "ssh_key_id" { type = string }

locals {
  # Three letters that change with the base name, as the real module's random ones do.
  letters = regexall("[a-z]", base64sha512("${var.node.base_name}/${var.node.index}"))
  name    = "${var.node.base_name}-${join("", slice(local.letters, 0, 3))}"

  k3s_config = yamlencode(merge(var.k3s_config, { node-name = local.name, node-ip = var.node.private_ip }))
}

resource "hcloud_server" "server" {
  name        = local.name
  server_type = var.node.server_type
  location    = var.node.location
  keep_disk   = var.keep_disk
  ssh_keys    = [var.ssh_key_id]

  # The lab has no snapshots: the label, and not the image, gives the guest MicroOS's disk layout.
  image  = "ubuntu-24.04"
  labels = merge(var.labels, { "lab/os" = "microos" })

  user_data = join("\n", ["#cloud-config", "# node: ${var.node.pool}/${var.node.index}", yamlencode({
    write_files = [{ path = "/etc/rancher/k3s/config.yaml", permissions = "0600", content = local.k3s_config }]
    runcmd      = ["curl -sfL https://get.k3s.io | sh -s - ${var.k3s_command}"]
  })])

  public_net {
    ipv4_enabled = false
    ipv6_enabled = false
  }

  network {
    network_id = var.network_id
    ip         = var.node.private_ip
  }

  lifecycle {
    ignore_changes = [location, ssh_keys, user_data, image]
  }
}

output "id" {
  value = hcloud_server.server.id
}

output "k3s_config" {
  value     = local.k3s_config
  sensitive = true
}
