import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/**
 * Beam's Java servers have no authentication, listen on every interface, and have no setting against that. This
 * makes the JVM's "every interface" mean 127.0.0.1. It needs java.net opened, and java.net.preferIPv4Stack.
 */
public final class LoopbackAgent {
  public static void premain(String arguments) throws ReflectiveOperationException {
    Field holder = InetAddress.class.getDeclaredField("holder");
    holder.setAccessible(true);
    Object everyInterface = holder.get(new InetSocketAddress(0).getAddress());
    Field address = everyInterface.getClass().getDeclaredField("address");
    address.setAccessible(true);
    address.setInt(everyInterface, 0x7F000001);
    if (!new InetSocketAddress(0).getAddress().isLoopbackAddress()) {
      throw new IllegalStateException("This JVM cannot be kept on loopback. Use Java 17.");
    }
  }
}
