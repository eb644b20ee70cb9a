variable "name" {
  description = "The fleet's name."
  type        = string
  nullable    = false
}

variable "resource_group_name" {
  description = "The fleet's resource group, which must exist."
  type        = string
  nullable    = false
}

variable "location" {
  description = "The fleet's region. Its clusters may be anywhere."
  type        = string
  nullable    = false
}

variable "cluster_tags" {
  description = "A cluster joins the fleet if it has all of these tags."
  type        = map(string)
  nullable    = false
}

variable "kubernetes_version" {
  description = "The version to run, such as 1.34. Raising it starts an upgrade."
  type        = string
  nullable    = false
}

variable "subscription_ids" {
  description = "Where to look for clusters. Defaults to the provider's subscription."
  type        = list(string)
  default     = null
}

variable "rings" {
  description = "The rings, in the order in which they are upgraded. A cluster with no ring is in the last."
  type        = list(string)
  default     = ["canary", "staging", "prod"]
  nullable    = false

  validation {
    condition     = length(var.rings) > 0 && length(distinct(var.rings)) == length(var.rings)
    error_message = "Give at least one ring, and each only once."
  }
}

variable "ring_tag" {
  description = "The tag that names a cluster's ring."
  type        = string
  default     = "ring"
  nullable    = false
}

variable "healthy_for" {
  description = "How long the upgraded clusters must stay healthy before the next ring starts."
  type        = string
  default     = "2h"
  nullable    = false
}

variable "max_alert_severity" {
  description = "The mildest Azure Monitor alert that holds the next ring."
  type        = string
  default     = "Sev2"
  nullable    = false
}

variable "max_concurrency" {
  description = "How many of a ring's clusters may upgrade at once, as a number or a share."
  type        = string
  default     = "25%"
  nullable    = false
}

variable "monthly_node_images" {
  description = "Whether the first apply of each month upgrades every cluster's node images, ring by ring."
  type        = bool
  default     = true
  nullable    = false
}

variable "max_wait" {
  description = "How long an apply follows each of the two upgrades. They go on after it."
  type        = string
  default     = "25m"
  nullable    = false
}

variable "paused" {
  description = "Whether to stop both upgrades."
  type        = bool
  default     = false
  nullable    = false
}

variable "triggers" {
  description = "A change here lifts a stop that a person has made, and gives what has failed new retries."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "approvals" {
  description = "The gates to open whatever the health checks say. A target is a version such as 1.34, or a month such as 2027-01."
  type        = list(object({ target = string, ring = string }))
  default     = []
  nullable    = false
}

variable "skips" {
  description = "What to pass over, as in the skip block of aksfleet_upgrade."
  type        = list(object({ target = string, type = string, name = string }))
  default     = []
  nullable    = false
}

variable "max_removals" {
  description = "How many members one apply may take out of the fleet, as a number or a share."
  type        = string
  default     = "10%"
  nullable    = false
}

variable "adopt_existing" {
  description = "Whether to take over members that are in the fleet already, with the same name and cluster."
  type        = bool
  default     = false
  nullable    = false
}

variable "force_destroy" {
  description = "Whether a destroy may take every member out of the fleet. Apply it before the destroy."
  type        = bool
  default     = false
  nullable    = false
}
