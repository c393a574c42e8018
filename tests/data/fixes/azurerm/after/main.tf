variable "subnet_id" {
  type    = string
  default = null
}

resource "azurerm_analysis_services_server" "cube" {
  name                      = "cube"
  resource_group_name       = "shop"
  location                  = "westeurope"
  sku                       = "S0"
  querypool_connection_mode = "All"
  power_bi_service_enabled  = false

  ipv4_firewall_rule {
    name        = "office"
    range_start = "203.0.113.1"
    range_end   = "203.0.113.9"
  }
}

data "azurerm_subnet" "database" {
  name                 = "database"
  resource_group_name  = "shop"
  virtual_network_name = "shop"
}

resource "azurerm_postgresql_flexible_server" "private" {
  name                          = "private"
  resource_group_name           = "shop"
  location                      = "westeurope"
  delegated_subnet_id           = data.azurerm_subnet.database.id
  public_network_access_enabled = false
}

resource "azurerm_postgresql_flexible_server" "either" {
  name                          = "either"
  resource_group_name           = "shop"
  location                      = "westeurope"
  delegated_subnet_id           = var.subnet_id
  public_network_access_enabled = var.subnet_id == null
}

resource "azurerm_linux_web_app_slot" "staging" {
  name           = "staging"
  app_service_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.Web/sites/shop"

  site_config {
    health_check_path                 = "/health"
    health_check_eviction_time_in_min = 10
  }
}
