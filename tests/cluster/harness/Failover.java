import java.util.TreeSet;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Sends numbered messages to a URI until its input ends, then reads them back. It prints each as it goes. */
public class Failover {
    static volatile boolean sending = true;

    public static void main(String[] arguments) throws Exception {
        Connection connection = new ActiveMQConnectionFactory(arguments[0]).createConnection();
        connection.start();
        Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        Queue queue = session.createQueue("jms");
        MessageProducer producer = session.createProducer(queue);
        Thread input = new Thread(() -> {
            try {
                System.in.read();
            } catch (java.io.IOException ended) {
                System.err.println(ended);
            }
            sending = false;
        });
        input.start();
        for (int number = 1; sending; number++) {
            producer.send(session.createTextMessage(Integer.toString(number)));
            System.out.println("acked " + number);
            input.join(50);
        }
        producer.send(session.createTextMessage("end"));
        MessageConsumer consumer = session.createConsumer(queue);
        TreeSet<String> seen = new TreeSet<>();
        for (Message message; !seen.contains("end") && (message = consumer.receive(60000)) != null;)
            seen.add(((TextMessage) message).getText());
        seen.forEach(text -> System.out.println("stored " + text));
        connection.close();
    }
}
