import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../paths.js';
import type { LabSettings } from '../settings.js';
import type { Layout } from './layout.js';

/** A small module of our own with the addresses, variables and behaviour of kube-hetzner. */
export const kubeHetznerLayout: Layout = {
  jumpHost: true,
  kubeContext: 'first-control-plane',
  workloads: { maintenanceActors: true },
  // As with the real module, neither a server's name nor its labels give away its key.
  nodeOf: ({ identity }) => /^# node: (\S+)$/m.exec(identity.userData)?.[1],
  async writeProject(settings) {
    const module = join(PACKAGE_ROOT, 'lab/layouts/kube-hetzner');
    await cp(module, join(settings.directory, 'kube-hetzner'), { recursive: true });
    await writeFile(join(settings.directory, 'kube.tf'), kubeTf(settings));
    return settings.directory;
  },
};

function kubeTf({ controlPlanes, workers, workerType = 'cax11' }: LabSettings): string {
  return `module "kube-hetzner" {
  source = "./kube-hetzner"

  providers = {
    hcloud = hcloud
  }

  cluster_name   = "lab"
  k3s_token      = var.k3s_token
  ssh_public_key = var.ssh_public_key

  control_plane_nodepools = [
    {
      name        = "control-plane-nbg1"
      server_type = "cax11"
      location    = "nbg1"
      labels      = []
      taints      = []
      count       = ${controlPlanes}
    },
  ]

  agent_nodepools = [
    {
      name        = "worker-nbg1"
      server_type = "${workerType}"
      location    = "nbg1"
      labels      = []
      taints      = []
      count       = ${workers}
    },
  ]

  # The nodes have no public address, so SSH goes through this server.
  nat_router = {
    server_type = "cax11"
    location    = "nbg1"
  }

  k3s_global_kubelet_args = []
}

provider "hcloud" {
  token = var.hcloud_token
}

terraform {
  required_providers {
    hcloud = {
      source  = "hetznercloud/hcloud"
      version = ">= 1.62.0"
    }
  }
}

variable "hcloud_token" {
  type      = string
  sensitive = true
}

variable "k3s_token" {
  type      = string
  sensitive = true
}

variable "ssh_public_key" {
  type = string
}
`;
}
