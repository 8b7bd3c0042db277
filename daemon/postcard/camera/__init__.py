"""What every camera needs, whatever its driver: settings, triggers and odometry."""
