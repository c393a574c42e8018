terraform {
  required_providers {
    cloudinit = {
      source = "hashicorp/cloudinit"
    }
  }
}

variable "port" {
  type    = number
  default = 8080
}

variable "settings" {
  default = { port = 1.5, on = false, name = "m" }
}

locals {
  plain = "taken"
  dir   = "${path.module}/."
}

# The user data of the servers.
locals {
  plain_rendered = templatefile("${path.module}/typed.tpl", {
    port = tostring(var.port) # a number
    on   = tostring(true)
    name = "web"
  })
}

locals {
  computed_vars = templatefile("${local.dir}/typed.tpl", {
    for name in ["name", "on", "port"] : name => try(tostring(var.settings[name]), null)
  })
}

variable "network" {
  default = { proxied = "false", "Cost Center" = "7" }
}

variable "extra" {
  type    = map(string)
  default = null
}

locals {
  untaken = templatefile("${path.module}/proxy.tpl", {
    for name in ["proxied", "proxy"] : name => try(tostring(var.network[name]), null)
  })
}

locals {
  null_vars = templatefile("${path.module}/child/lines.tpl", {})
}

locals {
  merged = tostring(templatefile("${path.module}/bare.tpl", { for name, value in merge({ port = 1 }, { port = var.port }) : name => tostring(value) }))
}

locals {
  bare = tostring(templatefile("bare.tpl", { port = tostring(var.port) }))
}

locals {
  no_vars = templatefile("${path.module}/child/lines.tpl", {})
}

locals {
  inline = "a\"b:${var.port} ${jsonencode(tostring(var.port))}"
}

locals {
  heredoc = <<EOT
listen ${var.port}
%{ if tostring(true) == "true" ~}
ssl
%{ endif ~}
EOT
}

locals {
  counted = [
    for index in range(2) : templatefile("${path.module}/typed.tpl", {
      port = tostring(var.port + index)
      on   = tostring(index == 0)
      name = local.inline
    })
  ]
}

locals {
  none = [
    for index in range(0) : tostring(index)
  ]
}

locals {
  keyed = {
    for key, value in { a = 1, b = 2 } : key => "${key}=${value}"
  }
}

locals {
  of_set = {
    for key, value in toset(["x", "y"]) : key => "<${value}>"
  }
}

data "cloudinit_config" "packed" {
  part {
    content_type = "text/x-shellscript"
    content      = local.plain_rendered
  }
}

data "cloudinit_config" "open" {
  gzip          = false
  base64_encode = false

  part {
    filename   = "init.cfg"
    merge_type = "list(append)"
    content    = local.heredoc
  }

  part {
    content = module.child.text
  }
}

module "child" {
  source = "./child"
}

output "all" {
  depends_on = [local.bare]
  value = [
    local.plain_rendered,
    sha256(local.plain_rendered),
    local.computed_vars,
    local.untaken,
    local.null_vars,
    local.merged,
    local.bare,
    local.no_vars,
    local.inline,
    "<${local.heredoc}>",
    local.counted[1],
    local.counted.0,
    local.counted,
    element(local.counted, 3),
    join("", local.none),
    length(local.counted),
    local.keyed["a"],
    { for name, it in local.keyed : name => it },
    values(local.of_set)[*],
    data.cloudinit_config.packed.rendered,
    data.cloudinit_config.open.rendered,
  ]
}
