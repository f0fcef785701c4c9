# The servers of a copied cluster. Their types are in terraform.tfvars, and the rest is in copy.auto.tfvars.json.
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

variable "blocks" {
  description = "The servers, by block of the original configuration, then by pool, then by key"
  type        = any
}

variable "server_types" { type = map(string) }
variable "ssh_public_key" { type = string }

variable "k3s_token" {
  type      = string
  sensitive = true
}

resource "hcloud_ssh_key" "admin" {
  name       = "lab"
  public_key = var.ssh_public_key
}
