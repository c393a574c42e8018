resource "azurerm_virtual_network" "objects" {
  name                = "objects"
  resource_group_name = "main"
  location            = "westeurope"
  address_space       = ["10.0.0.0/16"]

  subnet {
    name             = "web" # faces the load balancer
    address_prefixes = ["10.0.1.0/24"]
    security_group   = null
    id               = null
  }

  subnet {
    name             = "db"
    address_prefixes = ["10.0.2.0/24"]
    security_group   = ""
    id               = null
  }
}

variable "subnets" {
  type = list(object({ name = string, address_prefix = string, security_group = string, id = string }))
}

resource "azurerm_virtual_network" "computed_objects" {
  name                = "computed"
  resource_group_name = "main"
  location            = "westeurope"
  address_space       = ["10.0.0.0/16"]

  dynamic "subnet" {
    for_each = var.subnets == null ? [] : var.subnets

    content {
      address_prefixes = subnet.value.address_prefix == null ? null : [subnet.value.address_prefix]
      id               = subnet.value.id
      name             = subnet.value.name
      security_group   = subnet.value.security_group
    }
  }
}
