variable "cluster_name" { type = string }
variable "ssh_public_key" { type = string }
variable "nat_router" { type = object({ server_type = string, location = string }) }

variable "k3s_token" {
  type      = string
  sensitive = true
}

variable "control_plane_nodepools" {
  type = list(object({
    name         = string
    server_type  = string
    location     = string
    labels       = list(string)
    taints       = list(string)
    kubelet_args = optional(list(string))
    count        = optional(number)
    nodes = optional(map(object({
      server_type               = optional(string)
      location                  = optional(string)
      labels                    = optional(list(string))
      taints                    = optional(list(string))
      kubelet_args              = optional(list(string))
      append_index_to_node_name = optional(bool, true)
    })))
  }))

  validation {
    condition     = alltrue([for pool in var.control_plane_nodepools : (pool.count == null) != (pool.nodes == null)])
    error_message = "A pool has count or nodes, and not both."
  }
}

variable "agent_nodepools" {
  type = list(object({
    name         = string
    server_type  = string
    location     = string
    labels       = list(string)
    taints       = list(string)
    kubelet_args = optional(list(string), ["kube-reserved=cpu=50m,memory=300Mi,ephemeral-storage=1Gi", "system-reserved=cpu=250m,memory=300Mi"])
    count        = optional(number)
    nodes = optional(map(object({
      server_type = optional(string)
      location    = optional(string)
      labels      = optional(list(string))
      taints      = optional(list(string))
      # As in the real module, this default overrides the pool's value, which surprises its users.
      kubelet_args              = optional(list(string), ["kube-reserved=cpu=50m,memory=300Mi,ephemeral-storage=1Gi", "system-reserved=cpu=250m,memory=300Mi"])
      append_index_to_node_name = optional(bool, true)
    })))
  }))

  validation {
    condition     = alltrue([for pool in var.agent_nodepools : (pool.count == null) != (pool.nodes == null)])
    error_message = "A pool has count or nodes, and not both."
  }
}

variable "k3s_global_kubelet_args" {
  type    = list(string)
  default = []
}

variable "k3s_control_plane_kubelet_args" {
  type    = list(string)
  default = []
}

variable "k3s_agent_kubelet_args" {
  type    = list(string)
  default = []
}

variable "keep_disk_agents" {
  type    = bool
  default = false
}

variable "keep_disk_cp" {
  type    = bool
  default = false
}
