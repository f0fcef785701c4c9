terraform {
  required_providers {
    hcloud = {
      source = "hetznercloud/hcloud"
    }
  }
}

variable "servers" {
  description = "The pool's servers, by key"
  type        = any
}

variable "server_types" { type = map(string) }
variable "ssh_key_id" { type = string }

variable "k3s_token" {
  type      = string
  sensitive = true
}

resource "hcloud_server" "node" {
  for_each    = var.servers
  name        = each.value.name
  server_type = var.server_types[each.value.name]
  keep_disk   = each.value.keep_disk
  image       = "ubuntu-24.04"
  location    = each.value.location
  labels      = each.value.labels
  ssh_keys    = [var.ssh_key_id]

  user_data = join("\n", ["#cloud-config", yamlencode({
    write_files = [{
      path        = "/etc/rancher/k3s/config.yaml"
      permissions = "0600"
      content     = yamlencode(merge({ token = var.k3s_token }, jsondecode(each.value.k3s_config)))
    }]
    runcmd = ["curl -sfL https://get.k3s.io | sh -s - ${each.value.k3s_role}"]
  })])
}
