locals {
  database = aws_db_instance.main
}

output "read" {
  value = {
    plain    = aws_eip.literal.domain == "vpc"
    negated  = !(aws_eip.computed[0].domain == "vpc")
    splat    = [for item in aws_eip.computed : item.domain == "vpc"]
    dotted   = [for item in aws_eip.computed : item.domain == "vpc"][0]
    loop     = { for key, eip in aws_eip.chosen : key => eip.domain == "vpc" }
    hidden   = [for aws_eip in [{ literal = { vpc = 1 } }] : aws_eip.literal.vpc]
    template = "db-${aws_db_instance.main.db_name}%{for id in toset(data.aws_subnets.private.ids)}-${id}%{endfor}"
    aliased  = local.database.identifier
    fallback = try(aws_instance.literal.cpu_options[0].core_count, 0)
    hoisted  = aws_elasticache_replication_group.static.num_node_groups
    values   = [for item in values(aws_eip.chosen) : item.domain == "vpc"]
  }
}
