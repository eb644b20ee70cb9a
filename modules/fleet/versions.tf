terraform {
  required_providers {
    aksfleet = {
      source  = "terraform.local/aksfleet/aksfleet"
      version = ">= 0.2.0"
    }
  }
}
