provider "aws" {
  region                   = "eu-west-1"
  shared_credentials_files = ["~/.aws/ci"]

  assume_role {
    role_arn = "arn:aws:iam::123456789012:role/ci"
    duration = "900s"
  }
}

# delete
resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"

  # never used

  tags = { Name = "main" }

  lifecycle {
    ignore_changes = [tags]
  }
}

# set
resource "aws_eip" "literal" { domain = "vpc" }

resource "aws_eip" "computed" {
  count  = 2
  domain = var.flag == null ? null : (var.flag ? "vpc" : null)
}

resource "aws_eip" "chosen" {
  for_each = toset(["a", "b"])
  domain   = each.key == "a" ? "vpc" : null

  lifecycle {
    ignore_changes = [
      domain, # set by hand once
      tags,
    ]
  }
}

# rename, into a block
resource "aws_instance" "literal" {
  ami           = "ami-1"
  instance_type = "c5.large"

  cpu_options {
    core_count       = 2
    threads_per_core = var.threads
  }

  lifecycle {
    ignore_changes = [cpu_options[0].core_count]
  }
}

resource "aws_instance" "computed" {
  ami           = "ami-1"
  instance_type = "c5.large"

  dynamic "cpu_options" {
    for_each = var.cores != null || var.threads != null ? [1] : []

    content {
      core_count       = var.cores
      threads_per_core = var.threads
    }
  }
}

resource "aws_instance" "beside" {
  ami           = "ami-1"
  instance_type = "c5.large"

  cpu_options {
    amd_sev_snp = "disabled"
    core_count  = 2
  }
}

resource "aws_route" "nat" {
  route_table_id         = aws_vpc.main.main_route_table_id
  destination_cidr_block = "0.0.0.0/0"
  network_interface_id   = aws_instance.literal.primary_network_interface_id
}

# rename and hoist
resource "aws_elasticache_replication_group" "static" {
  replication_group_id = "a"
  description          = <<-EOT
    Sessions
  EOT

  # Sized for the sale.
  num_node_groups         = 2
  replicas_per_node_group = 1 # one spare
}

resource "aws_elasticache_replication_group" "repeated" {
  replication_group_id = "b"
  description          = "Queues"

  num_node_groups = one([for cluster_mode in var.shards : cluster_mode.groups])
}

# set, for each element
resource "aws_autoscaling_group" "literal" {
  min_size             = 1
  max_size             = 2
  launch_configuration = "a"

  # Billing reads this.
  tag {
    key                 = "Name"
    value               = "web"
    propagate_at_launch = true
  }

  tag {
    key                 = "Team"
    value               = aws_vpc.main.id
    propagate_at_launch = false
  }
}

resource "aws_autoscaling_group" "computed" {
  min_size             = 1
  max_size             = 2
  launch_configuration = "a"

  dynamic "tag" {
    for_each = var.tags == null ? [] : var.tags

    content {
      key                 = tag.value.key
      value               = tag.value.value
      propagate_at_launch = tag.value.propagate_at_launch
    }
  }
}

# spellings and values
resource "aws_lb_target_group" "literal" {
  vpc_id             = aws_vpc.main.id
  port               = 80
  protocol           = var.flag == true ? "TCP" : "UDP"
  preserve_client_ip = true
}

resource "aws_lb_target_group" "computed" {
  vpc_id   = aws_vpc.main.id
  port     = 443
  protocol = var.protocol == "https" ? "HTTPS" : var.protocol
}

# was
resource "aws_redshift_cluster" "main" {
  cluster_identifier  = "main"
  node_type           = "dc2.large"
  publicly_accessible = var.flag != null ? var.flag : true
  encrypted           = false
}

# retype
data "aws_subnets" "private" {
  filter {
    name   = "tag:Tier"
    values = ["private"]
  }

  filter {
    name   = "vpc-id"
    values = [aws_vpc.main.id]
  }
}

resource "aws_db_instance" "main" {
  instance_class = "db.t3.micro"
  db_name        = "app"
  depends_on     = [data.aws_subnets.private]
}

# read, where the new type's `id` means something else
resource "aws_security_group" "private" {
  vpc_id = [for filter in data.aws_subnets.private.filter : tolist(filter.values)[0] if filter.name == "vpc-id"][0]
}

data "aws_s3_bucket" "shared" {
  bucket = "shared"
}

resource "aws_ssm_parameter" "bucket_region" {
  name  = "bucket-region"
  type  = "String"
  value = data.aws_s3_bucket.shared.bucket_region
}

# set, with a block for each block
resource "aws_wafv2_web_acl" "edge" {
  name  = "edge"
  scope = "REGIONAL"

  default_action {
    allow {}
  }

  rule {
    name     = "common"
    priority = 1

    override_action {
      none {}
    }

    statement {
      managed_rule_group_statement {
        name        = "AWSManagedRulesCommonRuleSet"
        vendor_name = "AWS"

        rule_action_override {
          name = "SizeRestrictions_BODY"

          action_to_use {
            count {}
          }
        }

        dynamic "rule_action_override" {
          for_each = var.flag ? ["NoUserAgent_HEADER"] : []
          iterator = excluded_rule

          content {
            name = excluded_rule.value

            action_to_use {
              count {}
            }
          }
        }
      }
    }

    visibility_config {
      cloudwatch_metrics_enabled = false
      metric_name                = "common"
      sampled_requests_enabled   = false
    }
  }

  visibility_config {
    cloudwatch_metrics_enabled = false
    metric_name                = "edge"
    sampled_requests_enabled   = false
  }
}
