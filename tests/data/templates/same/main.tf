terraform {
  required_providers {
    template = "~> 2.1"
  }
}

provider "template" {}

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
data "template_file" "plain" {
  template = file("${path.module}/typed.tpl")

  vars = {
    port = var.port # a number
    on   = true
    name = "web"
  }
}

data "template_file" "computed_vars" {
  template = "${file("${local.dir}/typed.tpl")}"
  vars     = var.settings
}

variable "network" {
  default = { proxied = "false", "Cost Center" = "7" }
}

variable "extra" {
  type    = map(string)
  default = null
}

data "template_file" "untaken" {
  template = file("${path.module}/proxy.tpl")
  vars     = var.network
}

data "template_file" "null_vars" {
  template = file("${path.module}/child/lines.tpl")
  vars     = var.extra
}

data "template_file" "merged" {
  template = file("${path.module}/bare.tpl")
  vars     = merge({ port = 1 }, { port = var.port })
}

data "template_file" "bare" {
  template = file("bare.tpl")
  vars     = { port = var.port }
}

data "template_file" "no_vars" {
  template = file("${path.module}/child/lines.tpl")
}

data "template_file" "inline" {
  template = "$${name}:$${port} $${jsonencode(port)}"
  vars = {
    name = "a\"b"
    port = var.port
  }
}

data "template_file" "heredoc" {
  template = <<EOT
listen $${port}
%%{ if on == "true" ~}
ssl
%%{ endif ~}
EOT
  vars = {
    port = var.port
    on   = true
  }
}

data "template_file" "counted" {
  count    = 2
  template = file("${path.module}/typed.tpl")
  vars = {
    port = var.port + count.index
    on   = count.index == 0
    name = data.template_file.inline.rendered
  }
}

data "template_file" "none" {
  count    = 0
  template = "$${a}"
  vars     = { a = count.index }
}

data "template_file" "keyed" {
  for_each = { a = 1, b = 2 }
  template = "$${key}=$${value}"
  vars = {
    key   = each.key
    value = each.value
  }
}

data "template_file" "of_set" {
  for_each = toset(["x", "y"])
  template = "<$${key}>"
  vars     = { key = each.value }
}

data "template_cloudinit_config" "packed" {
  part {
    content_type = "text/x-shellscript"
    content      = data.template_file.plain.rendered
  }
}

data "template_cloudinit_config" "open" {
  gzip          = false
  base64_encode = false

  part {
    filename   = "init.cfg"
    merge_type = "list(append)"
    content    = data.template_file.heredoc.rendered
  }

  part {
    content = module.child.text
  }
}

module "child" {
  source = "./child"
  providers = {
    template = template
  }
}

output "all" {
  depends_on = [data.template_file.bare]
  value = [
    data.template_file.plain.rendered,
    data.template_file.plain.id,
    data.template_file.computed_vars.rendered,
    data.template_file.untaken.rendered,
    data.template_file.null_vars.rendered,
    data.template_file.merged.rendered,
    data.template_file.bare.rendered,
    data.template_file.no_vars.rendered,
    data.template_file.inline.rendered,
    "<${data.template_file.heredoc.rendered}>",
    data.template_file.counted[1].rendered,
    data.template_file.counted.0.rendered,
    data.template_file.counted.*.rendered,
    element(data.template_file.counted[*].rendered, 3),
    join("", data.template_file.none.*.rendered),
    length(data.template_file.counted),
    data.template_file.keyed["a"].rendered,
    { for name, it in data.template_file.keyed : name => it.rendered },
    values(data.template_file.of_set)[*].rendered,
    data.template_cloudinit_config.packed.rendered,
    data.template_cloudinit_config.open.rendered,
  ]
}
