terraform {
  experiments = [variable_validation]
}

variable "name" {
  type    = "string" # as 0.11 wrote it
  default = "web"
}

variable "ports" {
  type    = "list"
  default = [80, 443]
}

variable "groups" {
  type    = "map"
  default = { a = ["x"], b = ["y", "z"] }
}

variable "typed" {
  type    = list(map(string))
  default = []
}

locals {
  names = list(var.name, 1, "${var.name}-b")
  tags = merge(map("Name", var.name), map(
    "Team", "sre", # who is paged
    var.name, true
  ))
  nested = list(map("a", list(1, 2)), map("b", list(3)))
  spread = list(var.ports...)
  text   = "not a call: list(1), but this is: ${join(",", list("a", "b"))}"
}

resource "random_id" "kept" {
  count       = length(list("one"))
  byte_length = 2

  lifecycle {
    ignore_changes = ["*"]
  }
}

output "all" {
  value = jsonencode([var.ports, var.groups, var.typed, local.names, local.tags, local.nested, local.spread, local.text])
}
