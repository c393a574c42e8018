variable "name" {
  type = "string"
}

variable "zones" {
  type = "list"
}

variable "tags" {
  type = "map"
}

resource "aws_vpc" "main" {
  cidr_block         = "10.0.0.0/16"
  enable_classiclink = false
  tags               = "${var.tags}"
}

data "template_file" "label" {
  count    = length(var.zones)
  template = "${file("${path.module}/label.tpl")}"

  vars = {
    name  = var.name
    zone  = var.zones[count.index]
    index = count.index
  }
}

# One for each zone.
resource "aws_eip" "nat" {
  count = length(var.zones)
  vpc   = true
  tags  = merge(var.tags, map("Name", trimspace(data.template_file.label[count.index].rendered)))
}

output "addresses" {
  value = "${aws_eip.nat.*.public_ip}"
}
