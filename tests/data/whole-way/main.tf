terraform {
  required_version = "~> 0.12.0"

  required_providers {
    aws = "~> 2.70"
  }

  backend "s3" {
    bucket                      = "states"
    key                         = "site"
    region                      = "us-east-1"
    endpoint                    = "http://moto"
    force_path_style            = true
    skip_credentials_validation = true
    skip_metadata_api_check     = true
    skip_requesting_account_id  = true
  }
}

provider "aws" {
  region                      = "us-east-1"
  s3_force_path_style         = true
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true

  endpoints {
    ec2 = "http://moto"
    iam = "http://moto"
    s3  = "http://moto"
    sts = "http://moto"
  }
}

variable "name" {
  type    = "string"
  default = "site"
}

module "network" {
  source = "./network"
  name   = "${var.name}"
  zones  = list("a", "b")
  tags   = map("Team", "web", "Name", var.name)
}

resource "aws_s3_bucket" "assets" {
  bucket = "${var.name}-assets"
  acl    = "private"

  versioning {
    enabled = true
  }
}

output "addresses" {
  value = "${module.network.addresses}"
}
