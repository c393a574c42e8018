${name}-${zone}-${index}
