variable "resource_group_name" {
  description = "The group that holds the fleet. Your identity needs a hub role on it."
  type        = string
}

variable "location" {
  description = "The fleet's region."
  type        = string
  default     = "westeurope"
}

variable "clusters" {
  description = "The ids of the clusters, by the name that each has as a member."
  type        = map(string)
}

variable "replicas" {
  description = "The regions that run the application, with the number of replicas in each."
  type        = map(number)
  default     = { westeurope = 4, eastus = 6, japaneast = 2 }
}

variable "image" {
  description = "The application's container image."
  type        = string
  default     = "nginx:1.27"
}
