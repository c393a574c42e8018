variable "text" {}

data "template_file" "computed" {
  template = var.text
}

data "template_file" "missing" {
  template = file("${path.module}/missing.tpl")
}

data "template_file" "other_function" {
  template = "$${substr(a, 1, -1)}"
  vars     = { a = "abc" }
}

data "template_file" "unknown_name" {
  template = "%%{ if false }$${b}%%{ endif }"
}

data "template_file" "ordered" {
  template   = "a"
  depends_on = [data.template_file.computed]
}

data "template_file" "whole" {
  template = "a"
}

resource "template_dir" "managed" {
  source_dir      = "in"
  destination_dir = "out"
}

output "whole" {
  value = data.template_file.whole.vars
}

variable "password" {
  sensitive = true
}

data "template_file" "secret" {
  template = "$${a}"
  vars     = { a = var.password }
}

data "template_cloudinit_config" "untyped" {
  part {
    content      = "a"
    content_type = lookup(var.text, "type", "")
  }
}
