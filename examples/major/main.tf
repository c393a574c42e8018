terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 4.67"
    }
  }
}

resource "aws_eip" "nat" {
  vpc = true
}

resource "aws_db_instance" "orders" {
  name           = "orders" # the reports read this one
  engine         = "postgres"
  instance_class = "db.t3.micro"
}

output "database" {
  value = aws_db_instance.orders.name
}
