terraform {
}

variable "name" {
  type    = string # as 0.11 wrote it
  default = "web"
}

variable "ports" {
  type    = list(any)
  default = [80, 443]
}

variable "groups" {
  type    = map(any)
  default = { a = ["x"], b = ["y", "z"] }
}

variable "typed" {
  type    = list(map(string))
  default = []
}

locals {
  names = tolist([var.name, 1, "${var.name}-b"])
  tags = merge(tomap({ "Name" = var.name }), tomap({
    "Team"     = "sre", # who is paged
    (var.name) = true
  }))
  nested = tolist([tomap({ "a" = tolist([1, 2]) }), tomap({ "b" = tolist([3]) })])
  spread = tolist(var.ports)
  text   = "not a call: list(1), but this is: ${join(",", tolist(["a", "b"]))}"
}

resource "random_id" "kept" {
  count       = length(tolist(["one"]))
  byte_length = 2

  lifecycle {
    ignore_changes = all
  }
}

output "all" {
  value = jsonencode([var.ports, var.groups, var.typed, local.names, local.tags, local.nested, local.spread, local.text])
}
