terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 4.67"
    }
  }
}

provider "aws" {
  region                      = "us-east-1"
  s3_force_path_style         = true
  skip_credentials_validation = true
  skip_get_ec2_platforms      = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true

  endpoints {
    ec2 = "http://moto"
    iam = "http://moto"
    s3  = "http://moto"
    sts = "http://moto"
  }
}

variable "classic" {
  type    = bool
  default = null
}

resource "aws_vpc" "main" {
  cidr_block         = "10.0.0.0/16"
  enable_classiclink = var.classic
}

resource "aws_eip" "nat" {
  count = 2
  vpc   = count.index >= 0
}

resource "aws_eip" "fixed" {
  vpc = true
}

resource "aws_launch_template" "web" {
  name          = "web"
  instance_type = "t3.micro"

  metadata_options {
    http_tokens = "required"
  }
}

resource "aws_s3_bucket" "assets" {
  bucket = "assets"
}

output "in_vpc" {
  value = aws_eip.fixed.vpc
}
