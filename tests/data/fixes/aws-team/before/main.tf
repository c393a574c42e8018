provider "aws" {}

variable "sizes" {
  type    = list(number)
  default = [8]
}

resource "aws_alb" "main" {
  subnets = ["a", "b"]
}

resource "aws_s3_bucket_object" "index" {
  bucket  = "site"
  key     = "index.html"
  content = aws_alb.main.dns_name
}

resource "aws_ebs_volume" "data" {
  availability_zone = "eu-west-1a"
  size              = 8
  type              = "GP3"
}

resource "aws_security_group" "web" {
  ingress = [{
    from_port        = 80
    to_port          = 80
    protocol         = "tcp"
    cidr_blocks      = ["10.0.0.0/8"]
    description      = null
    ipv6_cidr_blocks = null
    prefix_list_ids  = null
    security_groups  = null
    self             = null
  }]
}

resource "aws_instance" "web" {
  ami           = "ami-1"
  instance_type = "t3.micro"
  monitoring    = false

  dynamic "ebs_block_device" {
    for_each = var.sizes

    content {
      device_name = "/dev/sda1"
      volume_size = ebs_block_device.value
      encrypted   = ebs_block_device.key == 0
    }
  }
}
