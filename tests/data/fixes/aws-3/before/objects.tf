resource "aws_route_table" "written" {
  vpc_id = "vpc-1"

  route = [
    {
      cidr_block                 = "0.0.0.0/0" # the way out
      gateway_id                 = "igw-1"
      carrier_gateway_id         = null
      destination_prefix_list_id = null
      egress_only_gateway_id     = null
      instance_id                = null
      ipv6_cidr_block            = null
      local_gateway_id           = null
      nat_gateway_id             = null
      network_interface_id       = null
      transit_gateway_id         = null
      vpc_endpoint_id            = null
      vpc_peering_connection_id  = null
    },
  ]
}

resource "aws_route_table" "looped" {
  vpc_id = "vpc-1"

  route = [for block in ["10.1.0.0/16", "10.2.0.0/16"] : {
    cidr_block                 = block
    gateway_id                 = "igw-1"
    carrier_gateway_id         = null
    destination_prefix_list_id = null
    egress_only_gateway_id     = null
    instance_id                = null
    ipv6_cidr_block            = null
    local_gateway_id           = null
    nat_gateway_id             = null
    network_interface_id       = null
    transit_gateway_id         = null
    vpc_endpoint_id            = null
    vpc_peering_connection_id  = null
  }]
}

variable "routes" {
  type    = list(map(string))
  default = null
}

resource "aws_route_table" "computed" {
  vpc_id = "vpc-1"
  route  = var.routes
}

resource "aws_route_table" "empty" {
  vpc_id = "vpc-1"
  route  = []
}
