provider "aws" {}

variable "sizes" {
  type    = list(number)
  default = [8]
}

resource "aws_lb" "main" {
  subnets = ["a", "b"]
}

moved {
  from = aws_alb.main
  to   = aws_lb.main
}

resource "aws_s3_object" "index" {
  bucket  = "site"
  key     = "index.html"
  content = aws_lb.main.dns_name
}

removed {
  from = aws_s3_bucket_object.index

  lifecycle {
    destroy = false
  }
}

import {
  to = aws_s3_object.index
  id = "site/index.html"
}

resource "aws_ebs_volume" "data" {
  availability_zone = "eu-west-1a"
  size              = 8
  type              = "gp3"
}

resource "aws_security_group" "web" {
  ingress {
    from_port        = 80
    to_port          = 80
    protocol         = "tcp"
    cidr_blocks      = ["10.0.0.0/8"]
    description      = null
    ipv6_cidr_blocks = null
    prefix_list_ids  = null
    security_groups  = null
    self             = null
  }
}

resource "aws_instance" "web" {
  ami           = "ami-1"
  instance_type = "t3.micro"
  ebs_optimized = one([for ebs_block_device_key, ebs_block_device in var.sizes : ebs_block_device_key == 0])

  dynamic "root_block_device" {
    for_each = var.sizes

    content {
      volume_size = root_block_device.value
    }
  }
}
