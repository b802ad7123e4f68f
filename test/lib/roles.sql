-- Ordinary login roles, as an application would have them. Run as a superuser.
CREATE ROLE app_admin LOGIN IN ROLE wisp_admin;
CREATE ROLE app_server LOGIN IN ROLE wisp_app;
CREATE ROLE app_executor LOGIN IN ROLE wisp_executor;
CREATE ROLE app_listener LOGIN IN ROLE wisp_listener;
CREATE ROLE app_monitor LOGIN IN ROLE wisp_monitor;
CREATE ROLE outsider LOGIN;
